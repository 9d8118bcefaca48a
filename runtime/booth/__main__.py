from booth.cli.main import main

main()
