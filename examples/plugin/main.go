// Command runnel is the collector with one more plugin.
package main

import (
	"github.com/runnel-log/runnel"

	_ "example.com/myrunnel/redact"
)

func main() { runnel.Main() }
