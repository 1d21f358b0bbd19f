// Package geoip keeps a proxy's GeoIP databases: sound copies of those in a folder, or of those that it downloads.
package geoip

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"
	"github.com/prometheus/client_golang/prometheus"
)

const (
	lookEvery = 2 * time.Second
	// maxBytes is several times MaxMind's largest database.
	maxBytes = 1 << 30
	suffix   = ".mmdb"
)

// Source says where databases come from. Its zero value has none.
type Source struct {
	// Folder has files named EDITION.mmdb.
	Folder string
	// Editions are downloaded, from Mirror or else from MaxMind, with the key in KeyFile.
	Editions        []string
	Mirror, KeyFile string
}

// Keeper has the copies. NGINX maps a database into memory, and fails to start on one that is damaged, so it gets no file
// that somebody else writes. Only its metrics are safe for concurrent use.
type Keeper struct {
	*prometheus.GaugeVec
	source Source
	store  string
	log    *slog.Logger
	// files has each edition's copy, and seen the state of the folder's file at the last look.
	files, seen map[string]string
	downloads   map[string]*download
}

// NewKeeper does no I/O. It keeps its copies in the folder store.
func NewKeeper(source Source, store string, log *slog.Logger) *Keeper {
	built := prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "tidegate_geoip_build_timestamp_seconds", Help: "When each GeoIP database of this pod was built; 0 if the pod could not load it.",
	}, []string{"edition"})
	k := &Keeper{GaugeVec: built, source: source, store: store, log: log, files: map[string]string{}, seen: map[string]string{}, downloads: map[string]*download{}}
	for _, edition := range source.Editions {
		k.downloads[edition] = &download{}
	}
	return k
}

// Run tells use of each change, until ctx ends. Files that use has been told of are removed once it has returned again.
func (k *Keeper) Run(ctx context.Context, use func(files map[string]string)) {
	for k.source.Folder != "" || len(k.downloads) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookEvery):
		}
		before := maps.Clone(k.files)
		if after := k.Refresh(ctx); !maps.Equal(before, after) {
			use(after)
		}
		for edition, file := range before {
			if k.files[edition] != file {
				_ = os.Remove(file) // It is in a temporary folder.
			}
		}
	}
}

// Refresh takes what is new, and returns each edition's file. A database stays until there is a sound one to replace it.
func (k *Keeper) Refresh(ctx context.Context) map[string]string {
	entries, _ := os.ReadDir(k.source.Folder) // A folder that is not there yet has no database.
	for _, entry := range entries {
		if edition, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			k.report(edition, k.copyFile(edition, filepath.Join(k.source.Folder, entry.Name())))
		}
	}
	for edition, d := range k.downloads {
		if time.Now().After(d.next) {
			k.report(edition, k.download(ctx, edition, d))
		}
	}
	return maps.Clone(k.files)
}

func (k *Keeper) report(edition string, err error) {
	if err == nil {
		return
	}
	consequence := "the previous version stays in use"
	if k.files[edition] == "" {
		consequence = "requests are rejected if a snippet's condition depends on it"
		k.WithLabelValues(strings.ToValidUTF8(edition, "")).Set(0)
	}
	k.log.Error("a GeoIP database cannot be used, so "+consequence, "edition", edition, "error", err)
}

func (k *Keeper) copyFile(edition, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // A volume's links lead nowhere for a moment while it is updated.
	}
	state := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	if k.seen[edition] == state {
		return nil
	}
	k.seen[edition] = state
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return k.keep(edition, file)
}

func (k *Keeper) keep(edition string, content io.Reader) (err error) {
	if err := os.MkdirAll(k.store, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(k.store, "*"+suffix)
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()
		if err != nil {
			_ = os.Remove(file.Name())
		}
	}()
	if size, err := io.Copy(file, io.LimitReader(content, maxBytes+1)); err != nil {
		return err
	} else if size > maxBytes {
		return fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	// The metadata are at the end, so a file that is cut short has none.
	database, err := maxminddb.Open(file.Name())
	if err != nil {
		return err
	}
	defer database.Close()
	if version := database.Metadata.BinaryFormatMajorVersion; version != 2 {
		return fmt.Errorf("its format version is %d, but NGINX supports only version 2", version)
	}
	k.files[edition] = file.Name()
	k.WithLabelValues(strings.ToValidUTF8(edition, "")).Set(float64(database.Metadata.BuildEpoch))
	return nil
}
