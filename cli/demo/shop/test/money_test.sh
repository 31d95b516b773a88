expect '$4.05' money 405
