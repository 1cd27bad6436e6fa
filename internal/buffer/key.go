package buffer

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// A key is a chunk's key, and the name of the encoding that its events have.
// Its ID is the form in which it is stored.
type key struct {
	plugin.ChunkKey
	encoding string
}

const (
	keyHasTag = 1 << iota
	keyHasTime
)

// appendHead appends all of the stored form but the fields, which follow as pairs of strings.
func (k *key) appendHead(dst []byte) []byte {
	var flags byte
	if k.HasTag {
		flags |= keyHasTag
	}
	if k.HasTime {
		flags |= keyHasTime
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, flags), uint64(k.Time))
	return appendString(appendString(appendString(dst, k.encoding), k.Dialect), k.Tag)
}

func appendString[S string | []byte](dst []byte, s S) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

var errBadKey = errors.New("the chunk's key is malformed")

func parseKey(id string) (*key, error) {
	const fixedSize, headStrings = 9, 3
	if len(id) < fixedSize {
		return nil, errBadKey
	}
	var texts []string
	for rest := id[fixedSize:]; rest != ""; {
		size, n := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
		if n <= 0 || size > uint64(len(rest)-n) {
			return nil, errBadKey
		}
		texts = append(texts, rest[n:n+int(size)])
		rest = rest[n+int(size):]
	}
	if len(texts) < headStrings || (len(texts)-headStrings)%2 != 0 {
		return nil, errBadKey
	}
	k := &key{encoding: texts[0], ChunkKey: plugin.ChunkKey{
		ID: id, Dialect: texts[1], Tag: texts[2], HasTag: id[0]&keyHasTag != 0, HasTime: id[0]&keyHasTime != 0,
		Time: int64(binary.LittleEndian.Uint64([]byte(id[1:fixedSize]))),
	}}
	for i := headStrings; i < len(texts); i += 2 {
		k.Fields = append(k.Fields, plugin.Pair{Name: texts[i], Value: texts[i+1]})
	}
	return k, nil
}

// sliceOf returns the start of the time slice that holds an instant. Slices follow the
// zone's clock, so a day is one slice even when daylight saving makes it 23 hours long.
func sliceOf(sec int64, s *plugin.Buffering) int64 {
	length, zone := int64(s.Timekey/time.Second), s.Location()
	_, offset := time.Unix(sec, 0).In(zone).Zone()
	start := sec - ((sec+int64(offset))%length+length)%length
	if _, then := time.Unix(start, 0).In(zone).Zone(); then != offset {
		earlier := start + int64(offset-then)
		if _, there := time.Unix(earlier, 0).In(zone).Zone(); there == then {
			return earlier
		}
	}
	return start
}
