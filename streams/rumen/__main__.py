from rumen.cli.entry import main

main()
