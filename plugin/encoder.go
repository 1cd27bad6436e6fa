package plugin

import "github.com/runnel-log/runnel/event"

// An Encoder collects the bytes of events.
//
// A chunk must be able to give back an event's record, should it be rejected. Where the
// record is written with JSON or MessagePack, those bytes serve; if not, the engine stores it beside them.
type Encoder struct {
	// Bytes is what to append to. It may start with other events.
	Bytes []byte
	// Key is the key of the event's chunk.
	Key *ChunkKey
	// Again says that this output has encoded the event before, in another dialect, and reported what it had to then.
	Again bool

	event *event.Event
	place RecordPlace
}

// A RecordPlace says where in an [Encoder]'s bytes an event's record stands.
type RecordPlace struct {
	Form       RecordForm
	Start, End int
	Added      int // how many fields at its end are the output's own
}

// RecordForm is an encoding of a record.
type RecordForm uint8

// The values are stored in buffer files.
const (
	RecordAbsent RecordForm = iota
	RecordJSON
	RecordMessagePack
)

// Begin starts on event e. It is for the engine, and for plugins that call a [Formatter] outside Encode.
func (w *Encoder) Begin(e *event.Event) { w.event, w.place = e, RecordPlace{} }

// Place returns where the record of the event last begun was written whole, if it was.
func (w *Encoder) Place() RecordPlace { return w.place }

// JSON appends r, the event's record or one derived from it, as an object.
func (w *Encoder) JSON(r event.Record) {
	start := len(w.Bytes)
	w.Bytes = r.AppendJSON(w.Bytes, w.event.Arena())
	w.note(RecordJSON, start, r)
}

// MessagePack appends r, the event's record or one derived from it, as a map.
func (w *Encoder) MessagePack(r event.Record) {
	start := len(w.Bytes)
	w.Bytes = r.AppendMessagePack(w.Bytes, w.event.Arena())
	w.note(RecordMessagePack, start, r)
}

// OwnMessagePack appends the event's own record, without decoding one that arrived packed.
func (w *Encoder) OwnMessagePack() {
	start := len(w.Bytes)
	w.Bytes = w.event.AppendMessagePack(w.Bytes)
	w.place = RecordPlace{Form: RecordMessagePack, Start: start, End: len(w.Bytes)}
}

func (w *Encoder) note(form RecordForm, start int, r event.Record) {
	if own := w.event.Record(); r.Extends(own) {
		w.place = RecordPlace{Form: form, Start: start, End: len(w.Bytes), Added: len(r) - len(own)}
	}
}
