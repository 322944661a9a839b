package cli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/vault"
)

// keySuffix names the file of a backup's key, unless --key names another.
const keySuffix = ".key"

// A savedBackup is what `weir backup` has written.
type savedBackup struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	// KeyFile is empty if the server was given its key.
	KeyFile string `json:"keyFile,omitempty"`
}

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup FILE", Short: "Copy the running server's store, and its key for secrets", Args: cobra.ExactArgs(1),
		Example: "  weir backup weir.backup\n  weir backup /mnt/backups/monday.backup --key /mnt/keys/weir.key",
	}
	keyFile := cmd.Flags().String("key", "", "the file for the key (default: FILE"+keySuffix+")")
	return remoteCommand(cmd, func(r *remote, args []string) error {
		saved, err := r.backUp(args[0], cmp.Or(*keyFile, args[0]+keySuffix))
		return show(r, saved, err, func(saved savedBackup) {
			fmt.Fprintf(r.out, "Backed up to %s (%s).\n", saved.File, humanize.IBytes(uint64(saved.Bytes)))
			if saved.KeyFile == "" {
				fmt.Fprintln(r.out, "A restore also needs the server's WEIR_SECRETS_KEY, which is not in it.")
			} else {
				fmt.Fprintf(r.out, "A restore also needs the key in %s. Keep the two apart: together they reveal every secret.\n", saved.KeyFile)
			}
		})
	})
}

func (r *remote) backUp(file, keyFile string) (savedBackup, error) {
	saved := savedBackup{File: file}
	if filepath.Clean(file) == filepath.Clean(keyFile) {
		return saved, usage("--key names the backup's own file; choose another")
	}
	if err := checkReplaceable(file); err != nil {
		return saved, err
	}
	key, err := r.BackupKey(r.ctx)
	if err != nil {
		return saved, err
	}
	// Another key there may be all that opens other backups.
	if present, err := readKey(keyFile); key.Key != "" && !errors.Is(err, fs.ErrNotExist) && base64.StdEncoding.EncodeToString(present) != key.Key {
		return saved, usage("%s exists, and does not hold this server's key; name another file with --key", keyFile)
	}
	if saved.Bytes, err = saveWhole(file, func(w io.Writer) error { return r.Backup(r.ctx, w) }); err != nil || key.Key == "" {
		return saved, err
	}
	saved.KeyFile = keyFile
	_, err = saveWhole(keyFile, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, key.Key)
		return err
	})
	return saved, err
}

// checkReplaceable lets a backup take the place of an earlier one, and of nothing else.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil // saving says what is wrong, if anything is
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || node.IsBackup(file) {
			return nil
		}
	}
	return usage("%s exists and is not a backup; name a new file", path)
}

// saveWhole writes a file that only its owner can read, and which replaces an older one only once it is on disk.
func saveWhole(path string, write func(io.Writer) error) (size int64, err error) {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".")
	if err != nil {
		return 0, fmt.Errorf("%s cannot be written: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err = write(draft); err == nil {
		size, err = draft.Seek(0, io.SeekCurrent)
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(draft.Name(), path)
}

func readKey(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(syntax.Decode(text))))
	if err != nil || len(key) != vault.KeySize {
		return nil, usage("%s is not a key for secrets, which is %d bytes in base64", path, vault.KeySize)
	}
	return key, nil
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE", Short: "Make a data folder from a backup", Args: cobra.ExactArgs(1), Example: "  weir restore weir.backup --data /var/lib/weir"}
	keyFile := cmd.Flags().String("key", "", "the file with the key for secrets (default: WEIR_SECRETS_KEY, or FILE"+keySuffix+")")
	return folderCommand(cmd, func(folder *node.Folder, settings *config.Settings, args []string) error {
		backup, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer backup.Close()
		key := node.Key{Bytes: settings.SecretsKey, From: "WEIR_SECRETS_KEY"}
		if *keyFile != "" {
			key, err = firstKey(*keyFile)
		} else if key.Bytes == nil {
			key, err = firstKey(args[0]+keySuffix, folder.KeyFile())
		}
		if err == nil {
			err = folder.Restore(cmd.Context(), backup, key)
		}
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Restored %s. Start it with `weir serve --data %[1]s`.\n", folder.Path)
		}
		return err
	})
}

func firstKey(paths ...string) (node.Key, error) {
	for _, path := range paths {
		if key, err := readKey(path); !errors.Is(err, fs.ErrNotExist) {
			return node.Key{Bytes: key, From: path, Keep: true}, err
		}
	}
	return node.Key{}, usage("a restore needs the key for secrets, and there is no %s; name its file with --key, or set WEIR_SECRETS_KEY", paths[0])
}
