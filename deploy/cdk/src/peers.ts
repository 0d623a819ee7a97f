// The main entry point imports this first. The peers are optional, so npm gives no warning that they are missing.
const missing = ['aws-cdk-lib', 'constructs'].filter((name) => {
  try {
    require.resolve(name);
    return false;
  } catch {
    return true;
  }
});

if (missing.length > 0) {
  throw new Error(
    `'depot-cdk' needs ${missing.join(' and ')}. In a CDK app, run: npm install ${missing.join(' ')}\n` +
      "For TransactionRequest, DepotTest and definePackage, import from 'depot-cdk/schema', which needs no CDK.",
  );
}

export {};
