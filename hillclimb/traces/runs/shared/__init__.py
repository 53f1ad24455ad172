"""What several formats need. Nothing here recognises a file.

values       JSON that may be missing, encoded twice or under another name
content      the text in a message's content
scores       pass or fail, from a score
tool_errors  failures that show only in a tool's answer
pairing      which result answers which call
chat         any provider's messages, as what was said, requested and answered
claude       Anthropic's content blocks, and Claude Code's lines
span_tree    a run from a tree of spans, whose steps `span_steps` collects
"""
