// Upgrade makes a fixture: the data folder of a Weir that was killed with every
// kind of run in flight. Make one with each release, and never change it:
//
//	go run ./e2e/upgrade BINARY e2e/upgrade/testdata/VERSION.zip
//
// The tests here hold every later version to opening and finishing all of them.
package main

import (
	"archive/zip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite" // the driver

	"github.com/weir/weir/client"
)

const manifestFile = "manifest.json"

// A manifest says what a fixture holds and how that must end.
type manifest struct {
	KilledAt time.Time
	Expected []expectation `json:"Runs"`
	// Batch counts the runs of fixture/bulk, of which some are still staged.
	Batch int
}

type expectation struct {
	Org, Name, ID string
	Output        json.RawMessage
	// NotBefore is the earliest that its timer or its window lets it end.
	NotBefore time.Time
}

var errMissed = errors.New("the kill came too late to leave a batch staged and an event deferred")

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: upgrade BINARY FIXTURE.zip")
	}
	err := errMissed
	for try := 0; try < 20 && errors.Is(err, errMissed); try++ {
		err = makeFixture(os.Args[1], os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func makeFixture(binary, archive string) error {
	folder, err := os.MkdirTemp("", "weir-fixture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server := exec.CommandContext(ctx, binary, "serve", "--listen", "127.0.0.1:0", "--data", folder)
	server.Env = []string{"WEIR_ADMIN_TOKEN=" + adminToken}
	if err := server.Start(); err != nil {
		return err
	}
	kill := func() {
		_ = server.Process.Kill() // it may have ended
		_ = server.Wait()
	}
	defer kill()

	s := &scene{ctx: ctx}
	s.until("the server", func() bool {
		url, _ := os.ReadFile(filepath.Join(folder, "server.url"))
		s.api = client.New(strings.TrimSpace(string(url)), adminToken)
		return len(url) > 0
	})
	if s.play(kill); s.err != nil {
		return s.err
	}
	text, err := json.MarshalIndent(s.manifest, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, manifestFile), text, 0o600); err != nil {
		return err
	}
	if err := pack(archive, folder, manifestFile, "secrets.key", "weir.db", "weir.db-wal"); err != nil {
		return err
	}
	return checkCaught(filepath.Join(folder, "weir.db"))
}

func pack(archive, folder string, names ...string) error {
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	w := zip.NewWriter(file)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor(zstd.WithEncoderLevel(zstd.SpeedBestCompression)))
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return err
		}
		entry, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zstd.ZipMethodWinZip})
		if err != nil {
			return err
		}
		if _, err := entry.Write(data); err != nil {
			return err
		}
	}
	return w.Close()
}

// checkCaught looks for the two states that last only for moments.
func checkCaught(path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	var caught bool
	if err := db.QueryRow(`SELECT EXISTS (SELECT 1 FROM staged) AND EXISTS (SELECT 1 FROM deferrals)`).Scan(&caught); err != nil {
		return fmt.Errorf("reading the killed store: %w", err)
	} else if !caught {
		return errMissed
	}
	return nil
}
