from rumen.cli.main import main

main()
