name: archive
displayName: Archive
installable: true
configPath: plugins.entries
defaultConfig: {pageSize: 50, shelf: all}
secrets:
  apiKey: {envVar: ARCHIVE_API_KEY, scope: global, isSecret: true}
