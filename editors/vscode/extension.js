const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  client = new LanguageClient("wrig", { command: "wrig", args: ["lsp"] }, { documentSelector: ["wrig"] });
  return client.start();
};

exports.deactivate = () => client?.stop();
