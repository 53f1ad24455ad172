import gc
import sys


def main() -> None:
    # The hook runs before every tool call, and has no time to load the command line.
    given = sys.argv[1:]
    if given == ["guard"] or (given[:-1] == ["guard", "--loop"] and not given[-1].startswith("-")):
        gc.disable()  # the process is short, and collecting only slows it
        from hillclimb.agent.guards import hook

        hook.main(*given[2:])
    else:
        from hillclimb import cli

        cli.main(prog_name="hillclimb")


if __name__ == "__main__":
    main()
