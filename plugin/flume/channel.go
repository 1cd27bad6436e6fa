package flume

import "github.com/runnel-log/runnel/plugin"

// ChannelLabel returns the label that takes the events of a channel.
func ChannelLabel(channel string) plugin.Label { return plugin.Label("@channel-" + channel) }

// A Channel is a plugin that hands its events to sinks.
type Channel interface {
	// SinkWrites may be called from any goroutine at any time.
	SinkWrites() []SinkWrites
}

// SinkWrites counts the batches that a sink has been given since the configuration was loaded.
type SinkWrites struct {
	Sink         string
	Done, Failed int64
}
