from fakesift_services.cli.main import main

main()
