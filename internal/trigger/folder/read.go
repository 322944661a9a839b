package folder

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
)

const (
	maxFile plan.Size = inputs.MaxRecordSize
	// maxInput is larger because each row of a table repeats the header.
	maxInput plan.Size = 128 << 20
)

// ErrIncomplete says that a file is still being written, or has gone.
var ErrIncomplete = errors.New("the file is not complete")

// Unfit is why a file will never start a run as it is.
type Unfit struct{ error }

func unfit(format string, args ...any) error { return Unfit{fmt.Errorf(format, args...)} }

// Read returns the input for a file's run, and the record that lets Archive know the file again.
func (f *Folder) Read(file File, check func(firstRow *value.Doc) error) (*value.Doc, store.TakenFile, error) {
	data, err := f.bytes(file)
	if err != nil {
		return nil, store.TakenFile{}, err
	}
	name, sum := filepath.Base(file.Path), sha256.Sum256(data)
	format, content, err := parse(name, data, check)
	if err != nil {
		return nil, store.TakenFile{}, Unfit{err}
	}
	// The content is spliced in as text, since decoded rows take many times the memory.
	text := value.Of(map[string]any{
		"name": name, "size": len(data), "modifiedAt": file.info.ModTime().UTC().Format(time.RFC3339), "sha256": hex.EncodeToString(sum[:]), "format": format,
	}).Encoded()
	input, err := value.Parse(fmt.Appendf(nil, `%s,"content":%s}`, text[:len(text)-1], content))
	if err != nil {
		return nil, store.TakenFile{}, unfit("the content cannot be a run's input: %w", err)
	}
	return input, store.TakenFile{Folder: f.Path, Path: file.Path, Size: int64(len(data)), Modified: file.info.ModTime().UnixNano(), Digest: sum[:]}, nil
}

func (f *Folder) bytes(file File) ([]byte, error) {
	switch mode := file.info.Mode(); {
	case mode&fs.ModeSymlink != 0:
		return nil, unfit("it is a symbolic link, which a pickup does not follow; deliver the file itself")
	case !mode.IsRegular():
		return nil, unfit("it is a pipe, a socket or a device; deliver a regular file")
	case !utf8.ValidString(file.Path):
		return nil, unfit("its name is not UTF-8; rename it")
	}
	opened, err := f.open(file.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrIncomplete
	case errors.Is(err, fs.ErrPermission):
		return nil, unfit("Weir's user may not read it; change its permissions, and move it back")
	case err != nil:
		return nil, err
	}
	defer opened.Close()
	unchanged := func() bool {
		info, err := opened.Stat()
		return err == nil && file.is(info)
	}
	if !unchanged() || openForWriting(opened) {
		return nil, ErrIncomplete
	}
	if size := file.info.Size(); size > int64(maxFile) {
		return nil, unfit("it is %d bytes, over the limit of %v; split it", size, maxFile)
	}
	data := make([]byte, file.info.Size())
	if _, err = io.ReadFull(opened, data); !unchanged() {
		return nil, ErrIncomplete
	}
	return data, err
}

// parse returns a file's content as JSON. Only the name decides whether it is parsed.
func parse(name string, data []byte, check func(*value.Doc) error) (format string, content []byte, err error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		doc, err := inputs.ReadOne(bytes.NewReader(data), name)
		if err != nil {
			// The reader's advice for several values is about the command line.
			if cause, fix, _ := strings.Cut(err.Error(), "; "); strings.Contains(fix, "--inputs") {
				err = errors.New(cause + "; keep to one, or name a file of JSON Lines .jsonl")
			}
			return "", nil, err
		}
		return "json", doc.Encoded(), nil
	case ".csv", ".tsv":
		if len(data) == 0 {
			return "", nil, errors.New("it is empty, as a failed export is; a table with no rows still has its header")
		}
		fallthrough
	case ".jsonl", ".ndjson":
		content, err = rows(inputs.NewReader(bytes.NewReader(data), name), check)
		return "rows", content, err
	}
	if text := syntax.Decode(data); syntax.IsText(text) {
		return "text", value.Of(string(text)).Encoded(), nil
	}
	return "base64", value.Of(base64.StdEncoding.EncodeToString(data)).Encoded(), nil
}

func rows(reader *inputs.Reader, check func(*value.Doc) error) ([]byte, error) {
	for array := []byte{'['}; !maxInput.Exceeded(len(array)); {
		row, err := reader.Next()
		if err == nil && len(array) == 1 {
			err = check(row)
		}
		if errors.Is(err, io.EOF) {
			return append(bytes.TrimSuffix(array, []byte{','}), ']'), nil
		} else if err != nil {
			return nil, err
		}
		array = append(append(array, row.Encoded()...), ',')
	}
	return nil, fmt.Errorf("its rows are over the limit of %v as JSON; split it", maxInput)
}
