from wardfs.cli.main import main

main()
