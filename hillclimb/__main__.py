from hillclimb.cli import main

main(prog_name="hillclimb")
