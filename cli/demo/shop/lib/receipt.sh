# line LABEL CENTS: one line of the receipt.
line() {
	echo "$1 $(money "$2")"
}
