"""Write schemas.json: the replies that the test server gives, from GitHub's OpenAPI description (see LICENSE).

npm pack @octokit/openapi@24.0.0
tar xzf octokit-openapi-24.0.0.tgz package/generated/api.github.com.json
python tests/github/hub/openapi/prune.py package/generated/api.github.com.json
"""

import json
import sys
from pathlib import Path

OPERATIONS = {
    "actions/get-github-actions-default-workflow-permissions-repository",
    "actions/list-workflow-runs-for-repo",
    "checks/list-for-ref",
    "code-scanning/list-alerts-for-repo",
    "git/create-blob",
    "git/create-commit",
    "git/create-tree",
    "issues/add-labels",
    "issues/create",
    "issues/create-comment",
    "issues/list-comments",
    "issues/list-events",
    "issues/list-events-for-repo",
    "issues/list-for-repo",
    "issues/update",
    "pulls/create",
    "pulls/list",
    "pulls/list-review-comments",
    "pulls/list-reviews",
    "pulls/update",
    "repos/get",
    "repos/get-branch",
    "repos/get-branch-protection",
    "repos/get-branch-rules",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "repos/get-repo-ruleset",
}
ERRORS = ("basic-error", "validation-error")
CONSTRAINTS = ("type", "format", "enum", "required", "minimum", "maximum", "minLength", "maxLength", "pattern")


def prune(description):
    """Draft 4 schemas without prose, by operation id or component name."""
    schemas = {}

    def include(name):
        if name not in schemas:
            schemas[name] = None  # a schema may refer to itself
            schemas[name] = convert(description["components"]["schemas"][name])
        return {"$ref": f"#/definitions/{name}"}

    def convert(schema):
        if "$ref" in schema:
            return include(schema["$ref"].rpartition("/")[2])
        kept = {key: schema[key] for key in CONSTRAINTS if key in schema}
        if "items" in schema:
            kept["items"] = convert(schema["items"])
        if "properties" in schema:
            kept["properties"] = {name: convert(part) for name, part in schema["properties"].items()}
        kept |= {key: [convert(part) for part in schema[key]] for key in ("allOf", "anyOf", "oneOf") if key in schema}
        return {"anyOf": [{"type": "null"}, kept]} if schema.get("nullable") else kept

    for methods in description["paths"].values():
        for operation in methods.values():
            if operation["operationId"] in OPERATIONS:
                reply = operation["responses"].get("200") or operation["responses"]["201"]
                schemas[operation["operationId"]] = convert(reply["content"]["application/json"]["schema"])
    for name in ERRORS:
        include(name)
    return schemas


if __name__ == "__main__":
    pruned = prune(json.loads(Path(sys.argv[1]).read_bytes()))
    lines = (f'"{name}":{json.dumps(pruned[name], separators=(",", ":"))}' for name in sorted(pruned))
    Path(__file__).with_name("schemas.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
