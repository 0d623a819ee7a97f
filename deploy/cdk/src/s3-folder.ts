import { aws_iam as iam, aws_s3 as s3 } from 'aws-cdk-lib';

/** A bucket, or a folder in it. */
export interface S3Folder {
  readonly bucket: s3.IBucket;
  /** A folder, not the start of a name: `day1` does not include `day10`. @default the whole bucket */
  readonly prefix?: string;
}

/** The start of every key in the folder. */
export function keyPrefix({ prefix = '' }: S3Folder): string {
  return prefix === '' || prefix.endsWith('/') ? prefix : `${prefix}/`;
}

/** The folder as it is written in the worker's config. */
export function uri(folder: S3Folder): string {
  return `s3://${folder.bucket.bucketName}/${keyPrefix(folder)}`;
}

/** Allows loading from the folder. */
export function grantLoad(folder: S3Folder, grantee: iam.IGrantable): void {
  grant(folder, grantee, ['s3:GetObject', 's3:GetObjectVersion']);
  folder.bucket.encryptionKey?.grantDecrypt(grantee);
}

/** Allows exporting to the folder, which writes hidden files and moves them into place after the commit. */
export function grantExport(folder: S3Folder, grantee: iam.IGrantable): void {
  grant(folder, grantee, ['s3:GetObject', 's3:PutObject', 's3:DeleteObject', 's3:AbortMultipartUpload']);
  folder.bucket.encryptionKey?.grant(grantee, 'kms:Decrypt', 'kms:GenerateDataKey');
}

function grant(folder: S3Folder, grantee: iam.IGrantable, actions: string[]): void {
  iam.Grant.addToPrincipal({ grantee, actions, resourceArns: [folder.bucket.arnForObjects(`${keyPrefix(folder)}*`)] });
  // Loads and triggers list. It covers the whole bucket, or S3 answers 403 and not 404 for a key that does not exist.
  iam.Grant.addToPrincipal({ grantee, actions: ['s3:ListBucket'], resourceArns: [folder.bucket.bucketArn] });
}
