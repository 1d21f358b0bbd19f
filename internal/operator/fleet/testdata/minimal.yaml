metadata: {name: public}
