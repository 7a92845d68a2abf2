package systemd

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

// This is as much of the D-Bus wire format as one call to systemd takes.
// A library for it adds 700 KB to the binary, and 0.1 ms to every wrapped command.

// The kinds of message.
const (
	methodCall = 1 + iota
	methodReturn
	methodError
	signal
)

// encoder builds a message. D-Bus aligns each value to its size, and each struct to 8 bytes.
type encoder struct{ bytes []byte }

func (e *encoder) align(size int) {
	for len(e.bytes)%size != 0 {
		e.bytes = append(e.bytes, 0)
	}
}

func (e *encoder) number(n int) {
	e.align(4)
	e.bytes = binary.LittleEndian.AppendUint32(e.bytes, uint32(n))
}

func (e *encoder) text(s string) {
	e.number(len(s))
	e.bytes = append(e.bytes, s+"\x00"...)
}

// signature names types. A variant is a signature, and then a value of that type.
func (e *encoder) signature(s string) {
	e.bytes = append(append(e.bytes, byte(len(s))), s+"\x00"...)
}

// array writes the length in bytes of what items adds, which does not count the padding before the first.
func (e *encoder) array(alignment int, items func()) {
	e.number(0)
	lengthAt := len(e.bytes) - 4
	e.align(alignment)
	start := len(e.bytes)
	items()
	binary.LittleEndian.PutUint32(e.bytes[lengthAt:], uint32(len(e.bytes)-start))
}

// manager is a connection to systemd's own socket. systemctl uses the same one, since it needs no D-Bus daemon.
type manager struct {
	net.Conn
	replies *bufio.Reader
	calls   int
}

// dialManager returns a connection on which everything fails after the deadline.
func dialManager(socket string, deadline time.Time) (*manager, error) {
	conn, err := (&net.Dialer{Deadline: deadline}).Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	m := &manager{Conn: conn, replies: bufio.NewReader(conn)}
	if err := m.logIn(deadline); err != nil {
		conn.Close()
		return nil, err
	}
	return m, nil
}

func (m *manager) logIn(deadline time.Time) error {
	if err := m.SetDeadline(deadline); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(m, "\x00AUTH EXTERNAL %x\r\nBEGIN\r\n", strconv.Itoa(os.Geteuid())); err != nil {
		return err
	}
	answer, err := m.replies.ReadString('\n')
	if err == nil && !strings.HasPrefix(answer, "OK ") {
		return fmt.Errorf("it answered %q", strings.TrimSpace(answer))
	}
	return err
}

// call calls a method of the manager with encoded arguments of the given types, and waits for its reply.
func (m *manager) call(method, types string, arguments []byte) error {
	const littleEndian, noFlags, version = 'l', 0, 1
	const pathField, interfaceField, memberField, signatureField = 1, 2, 3, 8
	m.calls++
	e := encoder{[]byte{littleEndian, methodCall, noFlags, version}}
	e.number(len(arguments))
	e.number(m.calls)
	field := func(code byte, kind string, write func(string), value string) {
		e.align(8)
		e.bytes = append(e.bytes, code)
		e.signature(kind)
		write(value)
	}
	e.array(8, func() {
		field(pathField, "o", e.text, "/org/freedesktop/systemd1")
		field(interfaceField, "s", e.text, "org.freedesktop.systemd1.Manager")
		field(memberField, "s", e.text, method)
		field(signatureField, "g", e.signature, types)
	})
	e.align(8)
	if _, err := m.Write(append(e.bytes, arguments...)); err != nil {
		return err
	}
	for {
		switch reply, err := m.read(); {
		case err != nil || reply.kind == methodReturn:
			return err
		case reply.kind == methodError:
			return errors.New(reply.lastText())
		}
	}
}

// message is one from systemd, with its header's fields and its body not decoded.
type message struct {
	kind         byte
	fields, body []byte
}

func (m *manager) read() (message, error) {
	var header [16]byte
	if _, err := io.ReadFull(m.replies, header[:]); err != nil {
		return message{}, err
	}
	// systemd writes in the machine's own byte order.
	body, fields := int(binary.NativeEndian.Uint32(header[4:])), (int(binary.NativeEndian.Uint32(header[12:]))+7)/8*8
	rest, err := io.ReadAll(io.LimitReader(m.replies, int64(fields+body)))
	if err != nil {
		return message{}, err
	}
	if len(rest) < fields+body {
		return message{}, io.ErrUnexpectedEOF
	}
	return message{header[1], rest[:fields], rest[fields:]}, nil
}

// lastText returns the string that ends the body. The last byte of the length before it is zero, on a little-endian machine.
func (m message) lastText() string {
	body := bytes.TrimSuffix(m.body, []byte{0})
	return string(body[bytes.LastIndexByte(body, 0)+1:])
}
