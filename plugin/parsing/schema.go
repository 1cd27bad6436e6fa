package parsing

import "github.com/runnel-log/runnel/event"

// A Schema makes events of text whose fields are known at load. It has settled
// which of them is the time and how each is converted, so that no key is searched for.
type Schema struct {
	options *Options
	columns []column // the fields that stay in the record
	time    int      // the position of the time among the keys, or -1
}

type column struct {
	key     event.Key
	span    int // where its two offsets are
	convert converter
}

// Schema returns the schema for records with the given keys, which must be distinct. Call it after Prepare.
func (o *Options) Schema(keys []event.Key) *Schema {
	s := &Schema{options: o, time: -1}
	for i, key := range keys {
		if o.TimeKey != nil && key.Equal(*o.TimeKey) {
			s.time = i
			if !o.KeepTimeKey {
				continue
			}
		}
		c := column{key: key, span: 2 * i}
		for _, conversion := range o.conversions {
			if conversion.key.Equal(key) {
				c.convert = conversion.convert
			}
		}
		s.columns = append(s.columns, c)
	}
	return s
}

// Add adds to b the event whose field i is text[spans[2*i]:spans[2*i+1]].
// A field that starts at -1 is left out, as a group that took no part in a match is.
func (s *Schema) Add(b *event.Batch, text []byte, spans []int) (err error) {
	var t event.Time
	o := s.options
	if s.time < 0 || spans[2*s.time] < 0 {
		t = o.Now(b)
	} else if t, err = o.TimeParser.ParseText(b.Arena, text[spans[2*s.time]:spans[2*s.time+1]]); err != nil {
		return err
	}
	r, n, findsNulls := b.Arena.Record(len(s.columns))[:len(s.columns)], 0, o.findsNulls()
	for i := range s.columns {
		c := &s.columns[i]
		if spans[c.span] < 0 {
			continue
		}
		value, null := text[spans[c.span]:spans[c.span+1]], false
		if findsNulls {
			if null, err = o.isNull(value); err != nil {
				return err
			}
		}
		f := &r[n]
		f.Key = c.key
		n++
		switch {
		case null:
			f.Value = event.Value{}
		case c.convert != nil:
			f.Value = c.convert(b.Arena, event.Bytes(value))
		default:
			f.Value = event.Bytes(value)
		}
	}
	b.Add(t, r[:n])
	return nil
}
