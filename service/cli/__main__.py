from bearingwatch.service.cli import main

main()
