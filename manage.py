#!/usr/bin/env python3
from assay.command import main

if __name__ == "__main__":
    main()
