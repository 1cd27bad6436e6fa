package admin

import (
	"bytes"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/engine"
)

// What a viewer gets of one plugin's dead letters. runnel dead-letters shows them all.
const (
	shownLetters = 50
	shownBytes   = 8 << 10
)

// A pile is the dead letters of one plugin.
type pile struct {
	Plugin string   `json:"plugin"`
	Events int64    `json:"events"`
	Latest []letter `json:"latest"` // newest first
}

type letter struct {
	Tag    string    `json:"tag"`
	At     time.Time `json:"at"`
	Record string    `json:"record"` // JSON, which may be cut short
	Reason string    `json:"reason"`

	record []byte
}

func latestLetters(shelves []engine.Shelf) ([]pile, error) {
	piles := []pile{}
	for _, shelf := range shelves {
		p, ring := pile{Plugin: shelf.Name()}, new([shownLetters]letter)
		err := shelf.Browse(func(e *event.Event, mark engine.Postmark) error {
			l := &ring[p.Events%shownLetters]
			*l = letter{Tag: e.Tag, At: time.Unix(mark.At, 0), Reason: mark.Reason, record: e.Record().AppendJSON(l.record[:0], e.Arena())}
			p.Events++
			if len(l.record) > shownBytes {
				l.record = append(bytes.Clone(l.record[:shownBytes]), "..."...)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i := p.Events - 1; i >= max(p.Events-shownLetters, 0); i-- {
			l := ring[i%shownLetters]
			l.Record = string(l.record)
			p.Latest = append(p.Latest, l)
		}
		if p.Events > 0 {
			piles = append(piles, p)
		}
	}
	return piles, nil
}
