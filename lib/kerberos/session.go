package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A Session signs or encrypts the messages of one connection, as RFC 4121 says.
type Session struct {
	// Sealed makes it encrypt what it sends, and demand the same of what it receives.
	Sealed bool

	key  types.EncryptionKey
	sent uint64
}

// The header of a token starts with its ID and these flags.
const (
	wrapID = 0x0504

	fromAcceptor = 1
	sealed       = 2
)

var errForged = errors.New("a message from the server fails its Kerberos check")

// Wrap protects a message for the server.
func (s *Session) Wrap(message []byte) ([]byte, error) {
	defer func() { s.sent++ }()
	cipher, err := crypto.GetEtype(s.key.KeyType)
	if err != nil {
		return nil, err
	}
	if s.Sealed {
		header := binary.BigEndian.AppendUint64([]byte{wrapID >> 8, wrapID & 0xff, sealed, gssapi.FillerByte, 0, 0, 0, 0}, s.sent)
		_, secret, err := cipher.EncryptMessage(s.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, secret...), err
	}
	token := gssapi.WrapToken{EC: uint16(cipher.GetHMACBitLength() / 8), SndSeqNum: s.sent, Payload: message}
	if err := token.SetCheckSum(s.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	return token.Marshal()
}

// Unwrap checks a message from the server and returns its content.
func (s *Session) Unwrap(message []byte) ([]byte, error) {
	var token gssapi.WrapToken
	if err := token.Unmarshal(message, true); err != nil {
		return nil, fmt.Errorf("the server's Kerberos token is unreadable (session keys must be AES): %w", err)
	}
	if !s.Sealed {
		if valid, _ := token.Verify(s.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !valid {
			return nil, errForged
		}
		return token.Payload, nil
	}
	const shortest = 2*gssapi.HdrLen + 16 + 12 // with the confounder and the checksum; the library trusts the length
	if token.Flags != fromAcceptor|sealed || len(message) < shortest {
		return nil, errForged
	}
	plain, err := crypto.DecryptMessage(message[gssapi.HdrLen:], s.key, keyusage.GSSAPI_ACCEPTOR_SEAL)
	end := len(plain) - gssapi.HdrLen - int(token.EC)
	if err != nil || end < 0 || !bytes.HasSuffix(plain, message[:gssapi.HdrLen]) {
		return nil, errForged
	}
	return plain[:end], nil
}
