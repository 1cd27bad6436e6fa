// Command runnel collects logs, driven by a Fluentd configuration.
package main

import (
	"os"

	"github.com/runnel-log/runnel/internal/cli"
	_ "github.com/runnel-log/runnel/plugins/all"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
