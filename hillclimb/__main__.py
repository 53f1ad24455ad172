import sys


def main() -> None:
    # The hook runs before every tool call, and has no time to load the command line.
    if sys.argv[1:] == ["guard"]:
        from hillclimb.agent.guards import hook

        hook.main()
    else:
        from hillclimb import cli

        cli.main(prog_name="hillclimb")


if __name__ == "__main__":
    main()
