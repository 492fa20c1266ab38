raise SystemExit('with' not in open('pool.py').read())
