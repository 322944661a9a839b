package api

import (
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

func (s *server) backupRoutes() {
	route(s, directory.NeedInstance, describe("backUp", "GET /v1/backup", "Copy the embedded store, as an SQLite database in gzip"), s.backUp)
	route(s, directory.NeedInstance, describe("getBackupKey", "GET /v1/backup/key", "Get the key for secrets, if the server made it"),
		func(v *visit, _ *struct{}) (*reply[client.BackupKey], error) {
			key, err := s.OwnKey()
			if key != "" {
				s.audit(v, "backup.key", "")
			}
			v.writer.Header().Set("Cache-Control", "no-store")
			return ok(client.BackupKey{Key: key}, err)
		})
}

func (s *server) backUp(v *visit, _ *struct{}) (*huma.StreamResponse, error) {
	copied, err := s.Backup(v)
	if err != nil {
		return nil, err
	}
	s.audit(v, "backup.take", "")
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		defer copied.Close()
		ctx.SetHeader("Content-Type", "application/gzip")
		ctx.SetHeader("Cache-Control", "no-store")
		packed, _ := gzip.NewWriterLevel(pacedWriter{v.writer}, gzip.BestSpeed) // that is a level
		if _, err := io.Copy(packed, copied); err != nil || packed.Close() != nil {
			panic(http.ErrAbortHandler) // a cut connection tells the caller that the file is not whole
		}
	}}, nil
}

// A pacedWriter gives a reply of any length its time, for as long as the caller reads.
type pacedWriter struct{ to http.ResponseWriter }

func (p pacedWriter) Write(data []byte) (int, error) {
	_ = http.NewResponseController(p.to).SetWriteDeadline(time.Now().Add(transferTime(8 << 20))) // every real connection has deadlines
	return p.to.Write(data)
}
