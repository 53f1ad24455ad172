import pytest

from hillclimb.errors import InputError
from hillclimb.services import jq


def run(program, *inputs, **options):
    names = [f"in-{number}.json" for number in range(len(inputs))]
    return jq.run(program, inputs, place="config.yml:6", names=names, **options)


def test_each_input_keeps_its_own_outputs():
    assert run(".[] # a comment", [1, "é\n"], [], [None]) == [[1, "é\n"], [], [None]]


def test_large_integers_keep_every_digit():
    big = 12345678901234567891
    assert run("{id: .n}, (.n | tostring)", {"n": big}) == [[{"id": big}, str(big)]]


def test_the_environment_is_empty(monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "secret")
    assert run("env, $ENV", None) == [[{}, {}]]


@pytest.mark.parametrize(
    "program",
    ['import "data" as $data {search: "DIR"}; $data', 'include "code" {search: "DIR"}; f', '"code" | modulemeta'],
)
def test_modules_and_files_cannot_be_loaded(program, tmp_path):
    (tmp_path / "data.json").write_text("1")
    (tmp_path / "code.jq").write_text("def f: 1;")
    with pytest.raises(InputError, match="modules"):
        run(program.replace("DIR", str(tmp_path)), None)


@pytest.mark.parametrize(("program", "problem"), [(".a | nope", "nope/0 is not defined"), ("1) | (2", "syntax error")])
def test_a_program_that_does_not_compile_names_its_place(program, problem):
    with pytest.raises(InputError, match=f"^config.yml:6: the jq program does not compile: {problem}"):
        jq.check(program, "config.yml:6")


@pytest.mark.parametrize("program", [".a", "if . == 3 then halt_error end"])
def test_a_failure_names_the_input_and_the_program(program):
    with pytest.raises(InputError, match=r"^in-1.json: the jq program at config.yml:6 failed"):
        run(program, {}, 3, {})


@pytest.mark.parametrize(("program", "cause"), [(".a\xa0| .b", "no-break space"), (".a == “b”", "curly quote")])
def test_what_pasting_leaves_in_a_program_is_named(program, cause):
    with pytest.raises(InputError, match=cause):
        jq.check(program, "config.yml:6")


def test_a_program_cannot_fill_the_disk(monkeypatch):
    monkeypatch.setattr(jq, "_BASE_OUTPUT", 10_000)
    assert run(". * 5000", "x") == [["x" * 5000]]
    with pytest.raises(InputError, match="too much output"):
        run(". * 50000", "x")


def test_a_program_cannot_run_for_ever():
    with pytest.raises(InputError, match=r"did not finish in 0\.3 seconds"):
        run("def f: f; f", None, timeout=0.3)


def test_a_program_cannot_take_all_memory(monkeypatch):
    monkeypatch.setattr(jq, "_BASE_MEMORY", 100 * 2**20)
    with pytest.raises(InputError, match="out of memory"):
        run("reduce range(28) as $_ (.; . + .) | length", "x")
