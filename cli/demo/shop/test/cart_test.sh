expect 250 price tea
expect 995 subtotal tea tea cake
