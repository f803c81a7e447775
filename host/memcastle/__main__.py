from memcastle.cli.main import main

main()
