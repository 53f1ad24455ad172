"""`ablate`: what each part of a harness is worth, and which one is proposed for removal."""

import json

import pytest

from hillclimb.agent.ablate import parts, search
from hillclimb.agent.ablate.parts import Part
from hillclimb.agent.ablate.search import FIRST_ROUND
from hillclimb.change import Change
from hillclimb.proof.paired.scores import EvalPlan, Pair, Score
from tests.evals import agent_files
from tests.support import CONFIG

pytestmark = pytest.mark.usefixtures("tally")

HELPS, HARMS, IDLE = "Always check.", "Just rush.", "Be nice."


def harness(*lessons, tasks=8, settings="max_runs: 110"):
    return agent_files(tasks, settings=settings) | {"prompt.md": "".join(f"- {lesson}\n" for lesson in lessons)}


def by_subject(result):
    return {standing["subject"]: standing for standing in result["standings"]}


def test_a_harmful_lesson_is_confirmed_on_fresh_runs_and_removed(make, tally):
    project = make(harness(HELPS, HARMS))
    result = project.one("ablate")
    proposal, harmful = result["proposal"], by_subject(result)[HARMS]
    assert (proposal["claim"], proposal["grade"]) == ("harm", "replayed")
    assert project.file_of(proposal, "change.patch").count("\n-- ") == 1
    assert (harmful["state"], harmful["worth"]["mean"], HARMS in result["reason"]) == ("refuted", -1, True)
    assert by_subject(result)["the whole harness"]["worth"]["mean"] < 0
    record = project.file_of(proposal, "record.md")
    assert ("does harm" in record, "person's" in record) == (True, False)
    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    fresh = [line for line in tally() if int(line.split()[1]) < FIRST_ROUND]
    assert len(fresh) == 2 * len(receipt["results"]["eval"]["pairs"])
    assert result["spent"]["eval_runs"] == len(tally()) <= 110
    assert project.json("verify", "--rerun")["ok"]


@pytest.mark.slow
def test_an_idle_lesson_goes_once_a_loss_is_ruled_out(make):
    project = make(harness(HELPS, IDLE, tasks=14, settings="max_runs: 220\nmax_loss: 0.4"))
    result = project.one("ablate")
    proposal, standings = result["proposal"], by_subject(result)
    assert (proposal["claim"], standings[IDLE]["state"], standings[HELPS]["state"]) == (
        "no-loss",
        "dormant",
        "confirmed",
    )
    assert "For these tasks only, the test shows that any loss is under 40 points" in project.file_of(
        proposal, "record.md"
    )
    assert project.json("verify", "--rerun")["ok"]

    receipt = json.loads(project.file_of(proposal, "receipt.json"))
    receipt["claim"] = receipt["results"]["claim"] = "gain"
    project.git("checkout", "-q", proposal["branch"])
    project.commit({f"proposals/{proposal['id']}/receipt.json": receipt})
    project.git("checkout", "-q", "main")
    assert not project.json("verify", status=1)["ok"]


def test_too_little_data_is_not_useless_and_is_not_paid_for_twice(make, tally):
    project = make(harness(HELPS, IDLE))
    result = project.one("ablate")
    assert (result["outcome"], by_subject(result)[IDLE]["state"]) == ("inconclusive", "probation")
    again = project.one("ablate")
    assert (again["standings"], len(tally())) == (result["standings"], result["spent"]["eval_runs"])


@pytest.mark.slow
def test_a_declined_removal_is_measured_but_not_offered_again(make):
    project = make(harness(HARMS, settings="max_runs: 80"))
    project.run("decline", project.one("ablate")["proposal"]["id"])
    result = project.one("ablate")
    assert (result["outcome"], by_subject(result)[HARMS]["worth"]["mean"] < 0) == ("nothing-found", True)


def test_many_entries_are_taken_by_section_and_only_unnamed_files_whole(make):
    files = harness(settings="max_runs: 200")
    files["prompt.md"] = "# Style\n" + "".join(f"- Rule {n}.\n" for n in range(20)) + "# Pace\n- See limits.\n- Rush.\n"
    files[CONFIG] = files[CONFIG].replace("skills/*.md", "skills/*")
    project = make(files | {"skills/limits.json": "{}", "skills/spare.json": "{}"})
    assert "ablating 3 parts" in project.one("ablate", "--dry-run")["reason"]


def test_a_dry_run_and_a_budget_too_small_spend_nothing(make, tally):
    project = make(harness(HELPS, IDLE, tasks=20, settings="max_runs: 200\ncost_per_run: 0.5"))
    dry = project.one("ablate", "--dry-run")
    assert (dry["gate"], "at most 200 runs ($100.00)" in dry["reason"]) == ("dry-run", True)
    project.commit(harness(HELPS, IDLE, settings="max_runs: 50"))
    assert "`max_runs: 150` would" in project.one("ablate")["reason"]
    assert tally() == []


def test_a_broken_eval_aborts_the_search_early(make, tally):
    project = make(harness(HELPS, IDLE) | {"evals/run.sh": 'echo run >> "$TALLY"; exit 7\n'})
    assert "Too many runs broke" in project.one("ablate", status=1)["reason"]
    assert len(tally()) <= 32


@pytest.mark.parametrize(("runs", "parts", "tasks"), [(2000, 12, 80), (400, 5, 40), (400, 1, 6), (5000, 33, 500)])
def test_the_search_keeps_to_its_plan_and_passes_over_what_breaks(runs, parts, tasks):
    names, asked = tuple(map(str, range(tasks))), []
    plan = search.plan_ablation(
        runs, parts + 1, tasks, EvalPlan(tasks=names, max_runs=runs, min_gain=0.01, alpha=0), 0.05
    )

    def measure(versions, slots):
        asked.extend((version, slot) for version in versions for slot in slots)
        return {it: [None if it == "breaks" else Score(it == f"part {parts - 1}")] * len(slots) for it in versions}

    removable = ["breaks", *(f"part {n}" for n in range(parts))]
    assert search.search(removable, removable, names, plan, measure).suspect == f"part {parts - 1}"
    assert len(set(asked)) == len(asked) <= runs - plan.confirming


def test_a_lessons_file_that_is_yet_to_be_written_is_passed_over(make):
    files = harness(HELPS, IDLE)
    files[CONFIG] = files[CONFIG].replace("    eval:", "    lessons: LESSONS.md\n    eval:")
    assert "ablating 2 parts" in make(files).one("ablate", "--dry-run")["reason"]


def test_a_part_whose_interval_excludes_zero_is_said_to_look_helpful():
    pairs = [Pair(f"t{n}", 0, Score(1), Score(0.5 + n % 2 / 2)) for n in range(12)]
    test_plan = EvalPlan(tasks=tuple(pair.task for pair in pairs), max_runs=400, min_gain=0.01, alpha=0, max_loss=0.05)
    standing = parts.surveyed(Part(HELPS, "prompt.md:1", Change({})), pairs, test_plan, among=6, is_noticed=True)
    assert (standing.state, standing.detail) == ("probation", "It looks helpful, but 12 trials are too few to be sure.")


@pytest.mark.slow
def test_a_section_is_not_credited_to_the_proposal_that_wrote_its_first_entry(make):
    rules = "".join(f"- Rule {n}.\n" for n in range(20))
    project = make(harness() | {"prompt.md": rules})
    project.merge(project.propose("try", "--patch", project.patch({"prompt.md": f"- {HELPS}\n{rules}"}), "--propose"))
    assert by_subject(project.one("ablate"))["prompt.md (21 entries)"]["proposal"] is None
