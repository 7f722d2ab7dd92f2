from assay.command import main

main()
