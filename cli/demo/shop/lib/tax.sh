# tax CENTS: 8% sales tax.
tax() {
	echo $(($1 * 8 / 100))
}
