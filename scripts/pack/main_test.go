package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestArchivesDependOnlyOnNamesAndContents(t *testing.T) {
	archive := func(asZip bool, mode fs.FileMode, modified time.Time) []byte {
		folder := filepath.Join(t.TempDir(), "weir_1")
		if err := os.Mkdir(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"weir", "LICENSE"} {
			file := filepath.Join(folder, name)
			if os.WriteFile(file, []byte(name), mode) != nil || os.Chtimes(file, modified, modified) != nil {
				t.Fatal("cannot write", file)
			}
		}
		data, err := pack(folder, asZip, time.Unix(1e9, 0).UTC())
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for _, asZip := range []bool{false, true} {
		if !bytes.Equal(archive(asZip, 0o600, time.Now()), archive(asZip, 0o700, time.Unix(5, 0))) {
			t.Errorf("two archives differ (zip: %v)", asZip)
		}
	}
	data := archive(true, 0o600, time.Now())
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	if info, err := fs.Stat(zipped, "weir_1/weir"); err != nil || info.Mode() != 0o755 {
		t.Errorf("the program is %v, %v", info, err)
	}
}
