expect 80 tax 1000
