// Sluice supervises coding agents that work side by side on one repository.
package main

import (
	"context"
	"os"

	"sluice/cli"
	"sluice/session/holder"
)

func main() {
	holder.Main()
	os.Exit(cli.Main(context.Background(), cli.ThisProcess(), os.Args[1:]))
}
