// Sluice supervises coding agents that work side by side on one repository.
package main

import (
	"os"

	"sluice/cli"
	"sluice/session/holder"
)

func main() {
	holder.Main()
	os.Exit(cli.Main(os.Args[1:]))
}
