make deploy
