from archspec.cli.main import main

main(prog_name="archspec")
