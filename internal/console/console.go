// Package console is the web console: its files, the sessions that let a browser
// call the API, and the views that only it needs. It changes nothing by itself.
package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
)

// Path is where the console is served.
const Path = "/console/"

//go:embed assets
var files embed.FS

// policy lets in only these files, and has the browser refuse to parse text as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes does not ask the system, whose table on Windows can call a script plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// Serve answers a GET under Path. Every address but an asset's gets the one page,
// which holds no data and so needs no session.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, Path)
	if !strings.HasPrefix(name, "assets/") {
		name = "assets/index.html"
	}
	data, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	for header, value := range map[string]string{
		"Content-Type": mediaTypes[path.Ext(name)], "Content-Security-Policy": policy,
		"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		"Cache-Control": "no-cache", "ETag": fmt.Sprintf(`"%.12x"`, sha256.Sum256(data)),
	} {
		w.Header().Set(header, value)
	}
	http.ServeContent(w, r, name, time.Time{}, strings.NewReader(string(data)))
}
