// Command runnel collects logs, driven by a Fluentd configuration or a Flume agent file.
package main

import "github.com/runnel-log/runnel"

func main() { runnel.Main() }
