// Pack writes a folder as a .zip or .tar.gz and prints its line for SHA256SUMS.
// Unlike the system's tar and zip, it gives the same bytes everywhere: entries
// are in order, and have one time, no owner and fixed modes.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	log.SetFlags(0)
	seconds := flag.Int64("time", 0, "the time of every entry, in seconds since 1970")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: pack -time SECONDS FOLDER ARCHIVE")
	}
	folder, name := flag.Arg(0), flag.Arg(1)
	archive, err := pack(folder, strings.HasSuffix(name, ".zip"), time.Unix(*seconds, 0).UTC())
	if err == nil {
		err = os.WriteFile(name, archive, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x  %s\n", sha256.Sum256(archive), filepath.Base(name))
}

func pack(folder string, asZip bool, at time.Time) ([]byte, error) {
	var archive bytes.Buffer
	if asZip {
		zipped := zip.NewWriter(&archive)
		err := eachFile(folder, func(name string, mode fs.FileMode, _ int) (io.Writer, error) {
			header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: at}
			header.SetMode(mode)
			return zipped.CreateHeader(header)
		})
		err = errors.Join(err, zipped.Close())
		return archive.Bytes(), err
	}
	compressed := gzip.NewWriter(&archive)
	tape := tar.NewWriter(compressed)
	err := eachFile(folder, func(name string, mode fs.FileMode, size int) (io.Writer, error) {
		return tape, tape.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(size), ModTime: at})
	})
	err = errors.Join(err, tape.Close(), compressed.Close())
	return archive.Bytes(), err
}

// eachFile copies each file to the entry that begin makes for it.
func eachFile(folder string, begin func(name string, mode fs.FileMode, size int) (io.Writer, error)) error {
	root := os.DirFS(folder)
	return fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if name == "weir" || name == "weir.exe" {
			mode = 0o755
		}
		to, err := begin(path.Join(filepath.Base(folder), name), mode, len(data))
		if err == nil {
			_, err = to.Write(data)
		}
		return err
	})
}
