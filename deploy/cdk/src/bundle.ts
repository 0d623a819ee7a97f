import { readdirSync, readFileSync, statSync } from 'node:fs';
import * as path from 'node:path';

/** Where the worker finds its config and packages. */
export const CONFIG_DIR = '/etc/depot';

/** The extension of a bundle's asset. The workers may read no other object of the asset bucket. */
export const BUNDLE_EXTENSION = '.depot-files';

/**
 * Packs a file, or the YAML files of a folder, as lines of "<base64 content> <path>". It is not a zip because
 * the AWS CLI's image, which unpacks it, has no unzip.
 */
export function pack(source: string, destination: string): string {
  const names = statSync(source).isDirectory() ? packageFiles(source) : [''];
  const lines = names.flatMap((name) => {
    const content = readFileSync(path.join(source, name));
    return content.length > 0 ? [packFile(content, path.posix.join(destination, ...name.split(path.sep)))] : [];
  });
  if (lines.length === 0) {
    throw new Error(`${path.resolve(source)} is empty or holds no YAML file`);
  }
  return lines.join('');
}

/** One file's line of a bundle. */
export function packFile(content: Buffer, destination: string): string {
  return `${content.toString('base64')} ${destination}\n`;
}

function packageFiles(folder: string): string[] {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.ya?ml$/i.test(name) && statSync(path.join(folder, name)).isFile())
    .sort();
}

/** A bash script that writes $CONFIG and the bundles at the S3 URIs in $BUNDLES into the current folder. */
export const UNPACK = `set -euo pipefail
printf '%s' "$CONFIG" > depot.yaml
for bundle in $BUNDLES; do
  aws s3 cp "$bundle" - | while read -r content file; do
    mkdir -p "$(dirname "$file")"
    printf '%s' "$content" | base64 -d > "$file"
  done
done`;
