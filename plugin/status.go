package plugin

import "time"

// Status is what a plugin has done since the process started. The counts are of events.
type Status struct {
	ID     string // its @id, or else a name that lasts through restarts
	Kind   Kind   // empty for the router, which keeps the events that no <match> takes
	Type   string
	Params []Pair // with secrets masked
	// Takes reports whether the plugin is the output for a tag at the top level.
	Takes func(tag string) bool

	Emitted            int64 // brought in by the plugin
	Received           int64
	Delivered          int64
	Filtered           int64 // dropped on purpose
	Failed             int64 // sent to @ERROR, or made dead letters
	DeadLetters        int64
	DeadLettersEvicted int64 // to make room for newer ones
	Dropped            int64 // lost to a limit or an action that the configuration states

	Buffer *BufferStatus // nil if it has none
}

// A Measurer is a plugin with figures of its own to show beside its [Status].
type Measurer interface {
	// Measures may be called from any goroutine at any time.
	Measures() []Measure
}

// A Measure is one such figure.
type Measure struct {
	Name  string
	Value int64
}

// BufferStatus is the state of a buffer.
type BufferStatus struct {
	Events                   int64 // in chunks that have been counted: a recovered one is when its turn comes
	Recovered                int64 // events that were found on disk
	StagedChunks             int
	QueuedChunks             int
	StagedBytes, QueuedBytes int64
	Limit                    int64
	Capacity                 int64   // in events, or 0
	Timekeys                 []int64 // of the chunks, in order

	Writes       int64 // of chunks
	WriteTime    time.Duration
	Retries      int64
	FailingSince time.Time // zero if it is not
	NextRetry    time.Time
	RetryTimes   int // since then
}

// Empty reports whether the buffer holds nothing.
func (s BufferStatus) Empty() bool { return s.StagedChunks+s.QueuedChunks == 0 }
