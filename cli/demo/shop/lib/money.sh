# money CENTS: an amount as people write it.
money() {
	printf '$%d.%02d\n' $(($1 / 100)) $(($1 % 100))
}
