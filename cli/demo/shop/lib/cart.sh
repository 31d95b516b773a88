# price ITEM: what one costs, in cents.
price() {
	case $1 in
	tea) echo 250 ;;
	coffee) echo 320 ;;
	cake) echo 495 ;;
	*) echo "not on the menu: $1" >&2 && return 1 ;;
	esac
}

# subtotal ITEM...: what they cost together.
subtotal() {
	sum=0
	while [ $# -gt 0 ]; do
		cents=$(price "$1") || return
		sum=$((sum + cents))
		shift
	done
	echo "$sum"
}
