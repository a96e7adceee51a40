// Package text reads what users give us and shows it back safely.
//
// [ReadFile] and [Read] turn a file, however an editor saved it, into clean
// UTF-8. [DecodeTOML] decodes it strictly, with errors that name the line.
// [Line], [Block], [Markdown] and [ShellQuote] keep untrusted text as text in
// a terminal, a document or a shell.
package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// MaxInput is the size in bytes of the largest input that is read.
const MaxInput = 1 << 20

// ReadFile reads and decodes the text file at path. See [Read].
func ReadFile(path string) (string, error) { return ReadFileUpTo(path, MaxInput) }

// ReadFileUpTo is [ReadFile] with another limit, in whole MiB.
func ReadFileUpTo(path string, limit int) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", readError(path, err)
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return "", &Error{File: path, Message: "is a folder; name a file inside it"}
	}
	return ReadUpTo(f, path, limit)
}

// Read decodes r with [Decode], refusing more than [MaxInput] bytes. Errors
// call the input name.
func Read(r io.Reader, name string) (string, error) { return ReadUpTo(r, name, MaxInput) }

// ReadUpTo is [Read] with another limit, in whole MiB.
func ReadUpTo(r io.Reader, name string, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", readError(name, err)
	}
	if len(data) > limit {
		return "", tooLarge(name, limit)
	}
	s, err := Decode(data)
	if err != nil {
		return "", &Error{File: name, Message: err.Error(), cause: err}
	}
	return s, nil
}

// TooLarge returns the refusal of an input over [MaxInput].
func TooLarge(name string) error { return tooLarge(name, MaxInput) }

func tooLarge(name string, limit int) error {
	return &Error{File: name, Message: fmt.Sprintf("is larger than the limit of %d MiB; keep only the part that describes the sandbox", limit>>20)}
}

func readError(name string, err error) error {
	message := "cannot be read: " + err.Error()
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		message = "no such file; check the path"
	case errors.Is(err, fs.ErrPermission):
		message = "permission denied; make the file readable or use a copy"
	case errors.As(err, &pathErr):
		message = "cannot be read: " + pathErr.Err.Error()
	}
	return &Error{File: name, Message: message, cause: err}
}

var errBinary = errors.New("is not a text file; save it as UTF-8 text")

// Decode returns data as UTF-8 with LF line ends and no byte order mark. It
// accepts UTF-8, UTF-16 of either byte order with or without a mark, and
// Windows-1252, and refuses binary data.
func Decode(data []byte) (string, error) {
	var err error
	if order, ok := utf16Order(data); ok {
		if len(data)%2 != 0 {
			return "", errors.New("is UTF-16 text that was cut short; save it again as UTF-8")
		}
		data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	} else if !utf8.Valid(data) {
		data, err = repairLegacy(data)
	}
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", errBinary
	}
	s := strings.TrimLeft(string(data), "\ufeff")
	return lineEnds.Replace(s), nil
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// utf16Order recognises UTF-16 by its mark or, since configuration is mostly
// ASCII, by zero bytes in every other position.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return unicode.BigEndian, true
	}
	var little, big int
	for i := 0; i+1 < len(data); i += 2 {
		switch {
		case data[i] != 0 && data[i+1] == 0:
			little++
		case data[i] == 0 && data[i+1] != 0:
			big++
		}
	}
	half := len(data) / 4
	if big > half {
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, little > half
}

// repairLegacy reads the bytes that are not UTF-8 as Windows-1252, which is
// what older Windows editors save. Control bytes beside them mean binary data.
func repairLegacy(data []byte) ([]byte, error) {
	out := make([]byte, 0, len(data)+len(data)/8)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r < ' ' && !strings.ContainsRune("\t\n\r\f\x1b", r) {
			return nil, errBinary
		}
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		out = utf8.AppendRune(out, r)
		data = data[size:]
	}
	return out, nil
}

// Unfence returns s without the Markdown code fence that surrounds it, if one
// does. Every line keeps its number.
func Unfence(s string) string {
	const fence = "```"
	before, rest, _ := strings.Cut(s, fence)
	_, body, _ := strings.Cut(rest, "\n")
	body, closed := strings.CutSuffix(strings.TrimRight(body, " \t\n"), fence)
	if !closed || strings.TrimSpace(before) != "" {
		return s
	}
	return before + "\n" + body
}
