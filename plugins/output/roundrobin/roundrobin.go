// Package roundrobin spreads events over several outputs.
package roundrobin

import (
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterOutput("roundrobin", "Gives each batch of events to the next store in turn.", New)
}

// Config holds the parameters.
type Config struct {
	Stores []Store `section:"store,required" doc:"An output, with its own parameters."`
}

// Store is one <store> section.
type Store struct {
	plugin.StoreSection
	Weight int `param:"weight" default:"1" doc:"The store's share of the batches."`

	credit int
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.Output, error) {
	o := &output{stores: c.Stores}
	for _, s := range c.Stores {
		if s.Weight < 0 {
			return nil, plugin.Invalid("weight", "cannot be negative")
		}
		o.total += s.Weight
	}
	if o.total == 0 {
		return nil, plugin.Invalid("weight", "at least one store needs a weight above 0")
	}
	return o, nil
}

type output struct {
	mu     sync.Mutex
	stores []Store
	total  int
}

func (o *output) Output(f plugin.Flow, b *event.Batch) {
	store := o.next()
	for i, err := range store.Offer(f, b.Events) {
		if err != nil {
			store.Reject(f, &b.Events[i], err)
		}
	}
}

// next credits each store its weight and charges the richest, which spreads its turns evenly.
func (o *output) next() plugin.Store {
	o.mu.Lock()
	defer o.mu.Unlock()
	richest := &o.stores[0]
	for i := range o.stores {
		s := &o.stores[i]
		s.credit += s.Weight
		if s.credit > richest.credit {
			richest = s
		}
	}
	richest.credit -= o.total
	return richest.Store
}
